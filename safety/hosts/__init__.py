"""Each host's dialect: its hook payloads and answers, its settings and its transcripts."""
