"""What keeps a home running, and brings its records up to date before a face reads them."""
