"""What the apps share. Importing it checks that their dependencies are installed."""

from sparse_select.plugins import import_extra

for _module in ("torch", "PIL", "safetensors"):
    import_extra(_module, "apps")
