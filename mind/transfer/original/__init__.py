"""Moving in from intrusive-thoughts, the project that this one replaces."""
