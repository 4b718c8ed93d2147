"""Everything that holds one take, and the table of readers that opens it."""
