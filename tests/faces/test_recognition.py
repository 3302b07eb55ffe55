import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import mien
from mien.errors import MienError
from mien.faces.recognition import load_recognizer
from mien.models.assets import asset


def write_model(path, channels_first=True, scales_itself=False, shape=None):
    """A stand-in for a recogniser, whose faceprint is the picture itself, from -1 to 1."""
    shape = shape or ([1, 3, 112, 112] if channels_first else ["batch", 112, 112, 3])
    constants = {"middle": 127.5 * scales_itself, "scale": 127.5 if scales_itself else 1}
    nodes = [
        helper.make_node("Sub", ["picture", "middle"], ["centred"]),
        helper.make_node("Div", ["centred", "scale"], ["scaled"]),
        helper.make_node("Flatten", ["scaled"], ["print"]),
    ]
    graph = helper.make_graph(
        nodes,
        "recogniser",
        [helper.make_tensor_value_info("picture", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("print", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


@pytest.mark.parametrize(("channels_first", "scales_itself"), [(True, False), (True, True), (False, False)])
def test_each_kind_of_model_gets_the_input_that_it_expects(tmp_path, channels_first, scales_itself):
    recognizer = load_recognizer(write_model(tmp_path / "face.onnx", channels_first, scales_itself))
    picture = np.random.default_rng(0).integers(0, 256, (112, 112, 3), np.uint8)
    expected = (picture.transpose(2, 0, 1) if channels_first else picture).ravel() - 127.5
    np.testing.assert_allclose(recognizer.embed([picture]), expected / np.linalg.norm(expected), atol=1e-6)


def test_identity_is_kept_above_a_cosine_of_one_half(tmp_path):
    recognizer = load_recognizer(write_model(tmp_path / "face.onnx"))
    angles = np.radians([59, 61])
    known = 3 * np.column_stack([np.cos(angles), np.sin(angles)])
    assert (recognizer.compare(known, np.array([1.0, 0.0])) > 0).tolist() == [True, False]


def test_the_eyes_fall_on_arcfaces_template(tmp_path, portrait, photo):
    (face,) = photo(portrait)
    (aligned,) = photo(load_recognizer(write_model(tmp_path / "face.onnx")).portrait(face, None))
    eyes = aligned.landmarks[[[33, 133], [362, 263]], :2].mean(axis=1)
    np.testing.assert_allclose(eyes, [(38.3, 51.7), (73.5, 51.5)], atol=3)


def test_the_users_model_decides_who_returns(tmp_path, clip, watch):
    # To this model a darker shot is someone else, and anyone in the same light is the same.
    recognizer = load_recognizer(write_model(tmp_path / "face.onnx"))
    dark = [picture // 3 for picture in (*clip(1013), *clip(1041))]
    assert len({person for faces in watch(dark, recognizer=recognizer)[0] for person in faces}) == 1
    assert len({person for faces in watch(dark)[0] for person in faces}) == 2


def test_files_that_are_no_recogniser_are_refused(tmp_path):
    (tmp_path / "text.onnx").write_text("not a model")
    write_model(tmp_path / "sound.onnx", shape=[1, 16000])
    for name in ("missing.onnx", "text.onnx", "sound.onnx"):
        with pytest.raises(MienError, match=name):
            load_recognizer(tmp_path / name)


def test_a_face_set_takes_a_recogniser_as_an_option(tmp_path):
    table = mien.extract(
        asset("demo-speech"), "face-box", face_model=str(write_model(tmp_path / "face.onnx"))
    )
    assert table["person"].nunique() == 2
    with pytest.raises(MienError, match=r"missing\.onnx"):
        mien.extract(asset("demo-speech"), "face-box", face_model=str(tmp_path / "missing.onnx"))
