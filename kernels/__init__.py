"""OpenCL neural nets. Knows no trading."""
