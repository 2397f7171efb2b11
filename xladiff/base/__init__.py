"""What every other part needs: errors, files, element types, value spellings and comparison."""
