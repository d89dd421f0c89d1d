"""Streaming hardware for the FFT and the log-mel filter bank."""
