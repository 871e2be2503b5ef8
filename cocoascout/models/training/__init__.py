"""Makes models from labelled pictures. Nothing here is needed to run one."""
