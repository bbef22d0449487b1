import gc
import os
import sys
from pathlib import Path

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Programs from the test environment, such as cfn-lint, are found without activating it.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
os.environ.update(
    AWS_ACCESS_KEY_ID="dummy",
    AWS_SECRET_ACCESS_KEY="dummy",
    AWS_EC2_METADATA_DISABLED="true",
    CHECKPOINT_DISABLE="1",
)


def pytest_collection_finish():
    """The collector would otherwise walk every test and imported SDK again and again."""
    gc.freeze()
    gc.set_threshold(50_000)
