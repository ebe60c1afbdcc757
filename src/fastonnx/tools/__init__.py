"""Small jobs on whole models: `update_model_dims` and `replace_constants`."""

__all__: list[str] = []
