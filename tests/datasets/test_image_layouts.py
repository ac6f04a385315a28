import numpy as np
import PIL.Image
import pytest

import fz


@pytest.fixture
def lay_out(tmp_path):
    """Writes a distinct picture under each name, or the same one under names joined by "=", and reads the folder."""

    def write(names):
        for number, same in enumerate(names.split()):
            for path in (tmp_path / name for name in same.split("=")):
                path.parent.mkdir(parents=True, exist_ok=True)
                PIL.Image.fromarray(np.full((8, 8), 10 * number, np.uint8)).save(path)
        return fz.load_dataset(tmp_path)

    return write


def labels(dataset):
    return {s.path.name: [mask.name for mask in s.masks] if s.forged else "authentic" for s in dataset.samples}


def test_our_layout(lay_out, tmp_path):
    dataset = lay_out(
        "Forged/a.JPG Forged/b.png Forged/sub/a.png Forged/c.png masks/A.png masks/b_gt.png masks/sub/a.tif"
        " authentic/d.png authentic/.thumbnails/e.png"
    )
    assert labels(dataset) == {
        "a.JPG": ["A.png"],
        "b.png": ["b_gt.png"],
        "a.png": ["a.tif"],
        "c.png": [],
        "d.png": "authentic",
    }
    assert dataset.notes == (f"'{tmp_path}/Forged/c.png' has no mask, so it counts at image level only.",)


def test_sets_side_by_side_are_pooled_and_masks_are_optional(lay_out):
    dataset = lay_out("one/forged/a.png two/authentic/a.png")
    assert [(s.scene, s.forged) for s in dataset.samples] == [("one/a", True), ("two/a", False)]
    assert not dataset.notes


def test_comofod_takes_the_binary_mask_and_each_original_once(lay_out):
    dataset = lay_out(
        "001_O.png=002_O.png 001_O_JC1.jpg 002_O_JC1.jpg"
        " 001_F.png 001_F_NA2.png 001_B.png 001_M.png 002_F.png 002_B.png"
    )
    assert labels(dataset) == {
        "001_F.png": ["001_B.png"],
        "001_F_NA2.png": ["001_B.png"],
        "002_F.png": ["002_B.png"],
        "001_O.png": "authentic",
        "001_O_JC1.jpg": "authentic",
    }
    assert {sample.scene for sample in dataset.samples} == {"001"}


def test_grip_pairs_by_suffix(lay_out):
    dataset = lay_out(" ".join(f"TP_C01_007{end}.png" for end in ("", "_copy", "_gt", "_copy_r45", "_gt_r45")))
    assert labels(dataset) == {
        "TP_C01_007.png": "authentic",
        "TP_C01_007_copy.png": ["TP_C01_007_gt.png"],
        "TP_C01_007_copy_r45.png": ["TP_C01_007_gt_r45.png"],
    }


def test_coverage_needs_both_halves_of_the_truth(lay_out):
    dataset = lay_out(
        "image/1.tif image/1t.tif image/2t.tif mask/1copy.tif mask/1paste.tif mask/1forged.tif mask/2copy.tif"
    )
    assert labels(dataset) == {"1.tif": "authentic", "1t.tif": ["1copy.tif", "1forged.tif"], "2t.tif": []}
    assert "2t.tif" in dataset.notes[0]


def test_casia_leaves_out_splices_and_says_what_its_masks_mark(lay_out):
    stem = "Sp_S_NNN_C_txt0001_txt0001_0001"
    dataset = lay_out(f"Au/Au_txt_0001.jpg Sp/{stem}.jpg Sp/Sp_D_CNN_A_ani0049_ani0084_0266.jpg CM/{stem}_gt.png")
    assert labels(dataset) == {"Au_txt_0001.jpg": "authentic", f"{stem}.jpg": [f"{stem}_gt.png"]}
    assert {sample.scene for sample in dataset.samples} == {"txt0001"}
    assert "Splices" in dataset.notes[0]
    assert "copy only" in dataset.notes[1]


@pytest.mark.parametrize(
    "text",
    [
        "A_scale.jpg 0\nAtamp1.JPG\t 1\n",
        "A_scale.jpg,0\nAtamp1.JPG,1",
        '\ufeffName;Label\r\n\r\n"a_scale.jpg";0;\r\n;;\r\nATAMP1.jpg;1;\r\n',
    ],
)
def test_micc_lists_read_alike(lay_out, tmp_path, text):
    (tmp_path / "groundtruthDB_220.txt").write_bytes(text.encode())
    dataset = lay_out("A_scale.jpg Atamp1.JPG stray.jpg")
    assert (dataset.name, labels(dataset)) == ("MICC-F220", {"A_scale.jpg": "authentic", "Atamp1.JPG": []})
    assert "stray.jpg" in dataset.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"a.jpg 0\nb.jpg 2", "line 2"), (b"a.jpg", "line 1"), (b"a.jpg 0\na.jpg 1", "both"), (b"\xff\xfea", "UTF-8")],
)
def test_a_wrong_micc_list_is_refused(lay_out, tmp_path, content, message):
    (tmp_path / "groundtruthDB_220.txt").write_bytes(content)
    with pytest.raises(fz.UsageError, match=f"groundtruthDB_220.txt.*{message}"):
        lay_out("a.jpg")


def test_folders_without_a_data_set_are_named(lay_out, tmp_path):
    with pytest.raises(fz.UsageError, match=f"{tmp_path.name}' is empty"):
        lay_out("")
    with pytest.raises(fz.UsageError, match="Known layouts"):
        lay_out("holiday.jpg")
    (tmp_path / "forged").mkdir()
    with pytest.raises(fz.UsageError, match="forged' has no pictures"):
        lay_out("")


def test_linked_folders_are_followed_but_not_round_a_loop(lay_out, tmp_path):
    lay_out("set/forged/a.png elsewhere/more/b.png")
    (tmp_path / "set/forged/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/more/up").symlink_to(tmp_path / "set/forged")
    assert list(labels(fz.load_dataset(tmp_path / "set"))) == ["a.png", "b.png"]


def test_coverage_leaves_out_converted_copies(lay_out):
    dataset = lay_out("image/1t.tif image/1.tif jpeg/1t.jpg jpeg/1.jpg mask/1forged.tif mask/1copy.tif")
    assert labels(dataset) == {"1t.tif": ["1copy.tif", "1forged.tif"], "1.tif": "authentic"}
    assert dataset.notes == ("Further copies of its pictures are left out: 2.",)
