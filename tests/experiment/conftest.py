import pytest
from support.tiny import write_page

import simlab as sl


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return sl.load_experiment(write_page(tmp_path_factory.mktemp("page"), "my_study"))
