import pytest

REPORT = """
    import sys
    import onnx, neighbour
    print(__name__, __file__, sys.argv, sys.path[0])
    print(onnx.ModelProto.__module__, file=sys.stderr)
    sys.exit(7)
"""


@pytest.mark.parametrize("program", [["app/tool.py"], ["-m", "app.tool"], ["-m", "app"]], ids=" ".join)
def test_a_program_sees_what_python_itself_would_show_it(python, program):
    for name in ("app/tool.py", "app/__main__.py"):
        python.write(name, REPORT)
    python.write("neighbour.py" if "-m" in program else "app/neighbour.py", "")
    arguments = [*program, "--help", "-m", "x", "--", "y"]
    plain, switched = python.run(*arguments, check=False), python.run("-m", "fastonnx.as_onnx", *arguments, check=False)
    assert (switched.returncode, switched.stdout) == (7, plain.stdout)
    assert switched.stderr == "fastonnx\n"


def test_a_folder_runs_its_main_file(python):
    python.write("app/__main__.py", "import onnx; print(onnx.ModelProto.__module__)")
    assert python.run("-m", "fastonnx.as_onnx", "app").stdout == "fastonnx\n"


def test_a_script_is_still_main_when_it_has_returned(python):
    program = """
        import atexit, pickle
        class Result: pass
        atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Result()))).__name__))
    """
    assert python.switched(program) == "Result"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a script"),
        (["-m"], "name a script"),
        (["absent.py"], "cannot open 'absent.py'"),
        (["-m", "absent.tool"], "no module named 'absent.tool'"),
        (["-m", "os.py"], "no module named 'os.py'"),
    ],
)
def test_a_program_that_is_not_there_is_a_usage_error(python, arguments, message):
    done = python.run("-m", "fastonnx.as_onnx", *arguments, check=False)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_failing_program_shows_its_own_traceback(python):
    done = python.run("-m", "fastonnx.as_onnx", "-m", python.write("broken.py", "import absent")[:-3], check=False)
    assert done.returncode == 1
    assert done.stderr.endswith("No module named 'absent'\n")
