"""The files that people take away: tables, and tasks for other evaluation tools."""
