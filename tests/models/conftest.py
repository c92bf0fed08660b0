from tests.experiments.conftest import rows, three

__all__ = ["rows", "three"]
