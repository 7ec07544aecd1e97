"""A simulated life: the real faculties, with a virtual clock, a scripted agent and a simulated human."""
