"""What the samplers of ops draw on: random choices, data, operands and regions."""
