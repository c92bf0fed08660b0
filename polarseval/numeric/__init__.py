"""Array tools that know nothing of classifiers."""
