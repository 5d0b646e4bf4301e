import sys

from valflow.support import code
from valflow.support.code import code_of
from valflow.support.snapshot import importing_from


def test_own_modules_are_followed_through_imports_inside_functions(project):
    (project / "outer.py").write_text("import yaml\ndef f():\n    from inner import part\n")
    (project / "inner").mkdir()
    (project / "inner/part.py").write_text("import json\n")
    (project / "unrelated.py").write_text("")
    with importing_from([project]):
        found = code_of(["outer"])
    assert sorted(found.files) == ["inner/part.py", "outer.py"] and not found.is_released
    assert set(found.versions) == {*code.CORE_PACKAGES, "yaml"}
    assert code_of(["sklearn.svm"]).is_released and not code_of(["__main__"]).is_released


def test_two_folders_may_hold_modules_of_one_name(project):
    for name in ("first", "second"):
        (project / name).mkdir()
        (project / name / "settings_probe.py").write_text(f"NAME = {name!r}")
        with importing_from([project / name]):
            assert name == __import__("settings_probe").NAME
        assert str(project / name) not in sys.path


def test_a_package_that_is_installed_again_from_a_folder_is_other_code(project, monkeypatch):
    site = project / "site-packages"
    (record := site / "inhouse-1.0.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: inhouse\nVersion: 1.0\n")
    (record / "direct_url.json").write_text('{"url": "file:///src", "dir_info": {}}')
    (site / "inhouse.py").write_text("__version__ = '1.0'")
    monkeypatch.syspath_prepend(site)
    __import__("inhouse")
    keys = set()
    for checksum in ("before", "after"):
        (record / "RECORD").write_text(f"inhouse.py,sha256={checksum},19\n")
        code._unreleased_builds.cache_clear()  # as a new process would
        keys.add(code_of(["inhouse"]).key)
    assert len(keys) == 2
