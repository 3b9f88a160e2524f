"""The target `skyllh`: our fits beside those of SkyLLH."""
