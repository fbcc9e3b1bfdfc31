import pytest

from scarcefair import classifier, postprocessor
from scarcefair.errors import InputError


def test_a_rule_on_group_aware_scores_cannot_claim_to_be_blind():
    with pytest.raises(InputError, match="sees the group"):
        postprocessor(blind=True)
    assert classifier(blind=True)(lambda training, rng: None).traits.blind
