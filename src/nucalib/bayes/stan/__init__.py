"""All that drives CmdStan: compiling, coordinates, data, sampling and diagnostics."""
