"""What a user says of a kernel: its inputs, sizes, types and freedoms."""
