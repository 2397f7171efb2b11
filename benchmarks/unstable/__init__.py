"""Programs that lose their digits, each beside a sound twin. `# here` marks the lines that are to blame."""
