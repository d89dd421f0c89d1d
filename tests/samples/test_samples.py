import numpy as np
import pytest

from qnn2rtl import samples
from qnn2rtl.errors import DataError

VALUES = [[1.5, -2.0, 3.0], [4.0, 0.25, 6.0]]


def saved(tmp_path, text):
    path = tmp_path / "data.CSV"
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,3\n4,0.25,6",
        "\ufeffa,b,c\r\n1.5,-2,3\r\n\r\n4,.25,6\r\n,,\r\n",
        "Run of 2024\n\na;b;c;\nV;V;A;\n1,5;−2;3;\n4;0,25;6;\n",
        'sep=,\n"a, left","b","c"\n"1,5","-2","3"\n"4","0,25","6"\n',
        "# from numpy.savetxt\n1.5e+00  -2.0e+00 3.0e+00\n 4.0e+00 2.5e-01 6.0e+00\n",
        "a\tb\tc\n1.5\t-2\t3\n4\t0.25\t6\n",
        ",0,1,2\n0,1.5,-2,3\n1,4,0.25,6\n",
        "0,1,2\n1.5,-2,3\n4,0.25,6\n",
        "Label,0,1,2\n7,1.5,-2,3\n2,4,0.25,6\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_numbers(tmp_path, text):
    assert samples.read(saved(tmp_path, text)).tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,\n2,3\n", "line 2, column 'b' is empty"),
        ("1,2\n3,NaN\n", "line 2, column 2 holds 'NaN'"),
        ("1O,2\n3,4\n", "line 1, column 1 holds '1O'"),
        ("#DIV/0!,2\n3,4\n", "line 1, column 1 holds '#DIV/0!'"),
        ("1,500;2\n3;4\n", "comma is ambiguous"),
        ("1,2,3\n4,5\n", "line 2 has fewer values than line 1"),
        ("0,1,2,3\n9,9,9,9\n", "may be a header"),
        ("a,b\n", "holds no numbers"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        samples.read(saved(tmp_path, text))


def test_labels_are_found_by_name_or_position(tmp_path):
    assert samples.read_all(saved(tmp_path, "a,target\n0.5,1\n1.5,0\n"))["y"].tolist() == [1, 0]
    assert samples.read_all(saved(tmp_path, "1,2,cat\n3,4,dog\n"), label=-1)["y"].tolist() == ["cat", "dog"]
    assert samples.read(saved(tmp_path, "x,y,z\n1,2,3\n")).tolist() == [[1, 2, 3]]
    with pytest.raises(DataError, match="no column 'kind'"):
        samples.read_all(saved(tmp_path, "a,b\n1,2\n"), label="kind")


def test_numpy_files_never_unpickle(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(DataError, match="plain arrays"):
        samples.read(tmp_path / "objects.npy")


def test_samples_are_matched_to_inputs(tmp_path):
    left, right = np.arange(12).reshape(2, 6), np.ones((2, 1))
    np.savez(tmp_path / "both.npz", right=right, left=left)
    found = samples.for_inputs(tmp_path / "both.npz", {"left": (1, 2, 3), "right": (1,)})
    assert found[0].tolist() == left.reshape(2, 1, 2, 3).tolist()
    assert found[1].tolist() == right.tolist()
    assert samples.for_inputs(left[0], {"x": (6,)})[0].shape == (1, 6)
    with pytest.raises(DataError, match="one array for each input"):
        samples.for_inputs(tmp_path / "both.npz", {"a": (6,), "b": (1,)})


def test_another_layout_is_not_reshaped(tmp_path):
    np.save(tmp_path / "images.npy", np.zeros((5, 4, 4, 3)))
    with pytest.raises(DataError, match=r"images\.npy: .*transpose"):
        samples.for_inputs(tmp_path / "images.npy", {"x": (3, 4, 4)})
