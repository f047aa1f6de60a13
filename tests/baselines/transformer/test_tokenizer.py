import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")


from ccsbench_baselines.transformer.tokenizer import MAX_LENGTH, pack_tokens, tokenise


@given(st.lists(st.integers(1, MAX_LENGTH + 50), min_size=1, max_size=40), st.integers(1, 4))
def test_pack_tokens_preserves_sequences(lengths, multiple):
    sequences = [tokenise(("CNO" * length)[:length]) for length in lengths]
    packed = pack_tokens(sequences, multiple)
    assert len(packed["tokens"]) % multiple == 0
    for index, sequence in enumerate(sequences):
        is_own_token = packed["owner"] == index
        assert is_own_token.any(axis=1).sum() == 1
        assert packed["tokens"][is_own_token].tolist() == sequence.tolist()
        assert packed["positions"][is_own_token].tolist() == list(range(min(lengths[index], MAX_LENGTH)))
