"""The one sandbox for every command of a project's. `confinement` is the way in."""
