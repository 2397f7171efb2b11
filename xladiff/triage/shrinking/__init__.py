"""Making a failing testcase smaller while it fails the same way. A pass is a function of the `Search`."""
