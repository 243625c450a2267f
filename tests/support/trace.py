"""Steps that leave a line in a shared file, so that a test can tell what pods really did."""

from tests.support.pipeline import Gate, dag, job, start


class Trace(Gate):
    def __init__(self, project):
        super().__init__(project)
        self._file = self.folder / "trace"
        self._file.touch()
        self._file.chmod(0o666)

    def leaves(self, line="$JOB_NAME", held=False):
        """A step that adds the line as it starts and, if `held`, then stands at the gate."""
        step = self.held() if held else self.step("true")
        *shell, script = step["command"]
        return {**step, "command": [*shell, f'echo "{line}" >> /gate/trace; {script}']}

    def start_chain(self, *names, held=()):
        """Start the DagRun `chain`, which runs a Job for each name, one after another."""
        nodes = [{"job": name, "after": list(names[:index][-1:])} for index, name in enumerate(names)]
        self._project.apply([job(name, self.leaves(held=name in held)) for name in names], dag("chain", nodes=nodes))
        return start(self._project, "DagRun", "chain", dag="chain")

    def wait(self, line, times=1):
        self._project.until(lambda: self.lines.count(line) >= times, interval=0.1)

    @property
    def lines(self):
        return self._file.read_text().splitlines()
