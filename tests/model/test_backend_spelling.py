"""`NAME[:N][+OPTION...][@PATH]`"""

from xladiff.model import BackendSpec, ExpectedFailure

parse = BackendSpec.parse


def test_unsharded_is_no_option_of_the_compiler():
    spec = parse("CPU:0+Unsharded+xla_a=1@/env/bin/python")
    assert (spec.unsharded, spec.options, spec.python) == (True, (("xla_a", "1"),), "/env/bin/python")
    assert str(spec.bare) == "cpu:0@/env/bin/python"
    assert parse("cpu").as_unsharded() == parse("cpu+unsharded")


def test_the_path_of_command_and_pjrt_is_no_python():
    spec = parse("command+fast@./a+b@c.sh")
    assert (spec.path, spec.python, str(spec.bare)) == ("./a+b@c.sh", None, "command@./a+b@c.sh")
    library = parse("pjrt+preallocate=false+xla_a=1@/lib.so")
    assert str(library.bare) == "pjrt+preallocate=false@/lib.so"


def test_an_expected_failure_tells_the_runs_apart():
    def covers(key, spelling):
        return ExpectedFailure.parse(key, "").covers(parse(spelling), "1")

    assert not covers("cpu", "cpu+unsharded") and covers("cpu+unsharded", "cpu+unsharded")
    assert covers("command", "command@./a.sh") and not covers("command@./b.sh", "command@./a.sh")
