"""The files of a model directory."""
