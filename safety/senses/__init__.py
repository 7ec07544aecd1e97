"""The learned signals. They need numpy, so the shim never loads them: only the resident and commands do."""
