"""Everything outside: agent hosts, processes, weather and news."""
