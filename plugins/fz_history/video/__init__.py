"""The header and the packets of video files."""
