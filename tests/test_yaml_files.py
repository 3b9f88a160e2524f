import pytest

from nucalib.config import load_config
from nucalib.config.loading import check_config_files
from nucalib.errors import InputError


@pytest.mark.parametrize("read", [load_config, lambda path: check_config_files([path])])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("selection:\n  radius: 3 deg\nseed: 1\nselection: {}\n", "line 4: selection .* line 1"),
        ("selection:\n  radius: 3 deg\n  'radius': 4 deg\n", "line 3: radius .* line 2"),
        ("calibration:\n  positions:\n  - {dec: 1 deg, dec: 2 deg}\n", "line 3: dec .* line 3"),
        ("selection:\n\tradius: 3 deg\n", "line 2: .*use spaces"),
    ],
)
def test_a_repeated_key_or_a_tab_is_refused_with_its_line(tmp_path, read, text, message):
    (path := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"\A.*mine\.yaml, {message}.*\Z"):
        read(path)


def test_anchors_may_be_overridden_and_sections_left_empty(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(
        "selection:\n#  radius: 3 deg\npriors:\n"
        "  index: &index {centre: 2.2, width: 0.5}\n  diffuse_index: {<<: *index, centre: 2.6}\n"
    )
    config = load_config(path)
    assert config.selection == load_config().selection
    assert (config.priors.diffuse_index.centre, config.priors.diffuse_index.width) == (2.6, 0.5)
