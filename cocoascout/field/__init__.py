"""Plain logic, with no files and no HTML: the log of what people entered, and the suspects, zones and orders."""
