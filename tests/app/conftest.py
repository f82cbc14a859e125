from contextlib import ExitStack, closing

import pytest

from hf_psdc.app.examples_file import ExamplesFile
from hf_psdc.app.learner import Learner
from hf_psdc.app.project import Project


@pytest.fixture
def path(tmp_path):
    return tmp_path / "examples.jsonl"


@pytest.fixture
def open_project(path):
    """Opens `path` with some texts, as a new server would: the one before it is closed."""
    with ExitStack() as stack:

        def open_project(*texts, types=()):
            stack.close()
            file = stack.enter_context(closing(ExamplesFile(path)))
            project = Project(file, [{"text": text} if isinstance(text, str) else text for text in texts])
            for name in types:
                project.add_type(name)
            return project

        yield open_project


@pytest.fixture
def open_app(open_project, tmp_path):
    """The page's application over some texts. `load` gives the model."""
    pytest.importorskip("fastapi", reason="the extra `app` is not installed")
    from hf_psdc.app.server import create_app

    with ExitStack() as stack:

        def open_app(load, *texts, types=("person", "city")):
            project = open_project(*texts, types=types)
            return create_app(project, stack.enter_context(closing(Learner(project, load, tmp_path / "model"))))

        yield open_app
