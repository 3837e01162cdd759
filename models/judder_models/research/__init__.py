"""The three papers, evaluation and augmentation. Nothing that watches a machine imports this."""
