"""Each check yields a sentence for every breach, and none asks planloop for its opinion."""
