"""What the importer of HLO loses, put back."""
