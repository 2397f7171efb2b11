"""Making a failing testcase smaller while it fails the same way. Each pass is a plain function."""
