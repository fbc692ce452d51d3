from edge_shape.runtime.session import open_session
from edge_shape.runtime.weights import Weights


def test_a_session_spends_nothing_between_frames():
    session = open_session(Weights.named().landmarks.read_bytes(), threads=2)
    options = session.get_session_options()
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    assert not any(isinstance(value, bytes) for value in vars(session).values())
