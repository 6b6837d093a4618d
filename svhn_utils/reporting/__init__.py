"""From predictions to figures, tables, the report and the deck."""
