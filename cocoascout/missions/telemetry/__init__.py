"""Where the aircraft was: flight logs, subtitles, and the clocks that tie them to pictures."""
