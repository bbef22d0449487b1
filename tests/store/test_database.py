import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from policykit.store import Access, Database, NotADatabaseError, Schema, StoreError
from tests.support.postgres import PASSWORD

FIRST = ["CREATE TABLE notes (n BIGINT PRIMARY KEY)", "INSERT INTO notes VALUES (0)"]
V1 = Schema("notes", [FIRST])
V2 = Schema("notes", [FIRST, [lambda t: t.execute("ALTER TABLE notes ADD COLUMN word TEXT")]])


@pytest.fixture
def database(location):
    with Database(location, Access.CREATE, wait=30) as database:
        database.prepare(V1)
        yield database


def notes(database):
    with database.reading() as transaction:
        return transaction.rows("SELECT * FROM notes ORDER BY n")


def test_a_block_that_raises_is_undone(database):
    with pytest.raises(KeyError), database.writing() as transaction:
        transaction.execute("INSERT INTO notes VALUES (?)", [1])
        raise KeyError
    with pytest.raises(StoreError), database.writing() as transaction:
        transaction.execute_many("INSERT INTO notes VALUES (?)", [[2], [0]])
    assert notes(database) == [(0,)]


def test_text_that_is_not_unicode_is_a_store_error(database):
    with pytest.raises(StoreError, match="not Unicode"), database.reading() as transaction:
        transaction.rows("SELECT ?", ["\udcff"])


def test_a_reader_sees_one_snapshot_and_streams_it(database):
    with database.writing() as transaction:
        transaction.execute_many("INSERT INTO notes VALUES (?)", [[n] for n in range(1, 500)])
    with database.reading() as reader:
        assert reader.rows("SELECT count(*) FROM notes") == [(500,)]
        with database.writing() as writer:
            assert writer.execute("DELETE FROM notes") == 500
        assert len(list(reader.stream("SELECT n FROM notes WHERE n % 2 = ?", [0]))) == 250


def test_a_reading_transaction_cannot_write(database):
    with pytest.raises(StoreError, match=r"read-?only"), database.reading() as transaction:
        transaction.execute("DELETE FROM notes")


def test_writers_take_turns(database, location):
    def count_up(_):
        with Database(location, Access.WRITE, wait=30) as own:
            for _ in range(10):
                with own.writing() as transaction:
                    [(n,)] = transaction.rows("SELECT n FROM notes")
                    transaction.execute("UPDATE notes SET n = ?", [n + 1])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_up, range(4)))
    assert notes(database) == [(40,)]


def test_the_wait_for_another_writer_is_bounded(database, location):
    with Database(location, Access.WRITE, wait=0.1) as other:
        with database.writing(), pytest.raises(StoreError, match="lock"), other.writing():
            pass
        with other.writing(), pytest.raises(StoreError, match="too long"), other.writing():
            pass


def test_a_migration_keeps_the_rows_and_older_code_refuses_it(database):
    database.prepare(V2)
    assert notes(database) == [(0, None)]
    with pytest.raises(StoreError, match=r"version 2 of the `notes` tables.*upgrade"):
        database.prepare(V1)


def test_a_failed_migration_changes_nothing(database):
    with pytest.raises(StoreError):
        database.prepare(Schema("notes", [*V2.migrations, ["NO SUCH STATEMENT"]]))
    assert (database.version(V2), notes(database)) == (1, [(0,)])


def test_many_can_start_at_once(location):
    together = threading.Barrier(6)

    def start(_):
        together.wait()
        with Database(location, Access.CREATE, wait=30) as database:
            database.prepare(V2)
            return notes(database)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(start, range(6))) == [[(0, None)]] * 6


def test_a_reader_migrates_nothing(database, location):
    with Database(location) as reader:
        reader.prepare(V1)
        with pytest.raises(StoreError, match="older version"):
            reader.prepare(V2)
        with pytest.raises(StoreError, match="no `other` tables"):
            reader.prepare(Schema("other", [FIRST]))
        with pytest.raises(StoreError, match="only to be read"), reader.writing():
            pass


@pytest.mark.parametrize("access", [Access.READ, Access.WRITE])
def test_a_missing_file_is_not_created(tmp_path, access):
    with pytest.raises(StoreError, match="No such file"):
        Database(tmp_path / "absent.db", access)
    assert not list(tmp_path.iterdir())


def test_a_new_file_is_private_and_durable_whatever_its_name(tmp_path):
    path = tmp_path / "new dir" / "a?b#c%41.db"
    with Database(f"sqlite:///{path}", Access.CREATE) as database:
        database.prepare(V1)
        with database.writing() as transaction:
            assert transaction.rows("PRAGMA synchronous") == [(2,)]
    assert path.stat().st_mode & 0o077 == 0
    with closing(sqlite3.connect(path)) as plain:
        assert plain.execute("SELECT n FROM notes").fetchall() == [(0,)]


def test_another_kind_of_file_is_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("words\n" * 99)
    with pytest.raises(NotADatabaseError):
        Database(path, Access.CREATE).prepare(V1)
    assert path.read_text() == "words\n" * 99


def test_nothing_is_committed_to_a_removed_file(tmp_path):
    with Database(tmp_path / "a.db", Access.CREATE) as database:
        database.prepare(V1)
        (tmp_path / "a.db").unlink()
        with pytest.raises(StoreError, match="removed"), database.writing() as transaction:
            transaction.execute("DELETE FROM notes")


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://tests:hunter2@HOST/postgres",
        "postgres://HOST/postgres?user=tests&password=hunter2",
        "postgresql+psycopg://tests:hunter2@HOST/postgres?nonsense=1",
        "postgresql://tests:a@hunter2@HOST/postgres?hostaddr=127.0.0.1",
        "postgresql://127.0.0.1:a/hunter2@HOST/postgres",
        "postgresql://tests:hunter2%zz@HOST/postgres",
        "postgresql://127.0.0.1:hunter2/postgres",
        "postgresql:/tests:hunter2@HOST/postgres",
        "postgress://tests:hunter2@HOST/postgres",
        "tests:hunter2@HOST/postgres",
        "user=tests password=hunter2",
        ":memory:",
        "",
    ],
)
def test_a_password_reaches_no_message_or_file_name(postgres, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StoreError) as caught:
        Database(form.replace("HOST", f"127.0.0.1:{postgres.port}"), Access.CREATE).prepare(V1)
    assert "hunter2" not in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_postgres_commits_durably_whatever_its_default(postgres):
    with Database(f"{postgres.url()}?options=-csynchronous_commit%3Doff") as database:
        assert PASSWORD not in database.name
        with database.reading() as transaction:
            assert transaction.rows("SHOW synchronous_commit") == [("on",)]


def test_a_swallowed_error_does_not_pass_for_a_commit(postgres):
    with (
        Database(postgres.new_schema(), Access.CREATE) as database,
        pytest.raises(StoreError, match="rolled back"),
        database.writing() as transaction,
        pytest.raises(Exception, match="by zero"),
    ):
        transaction.execute("SELECT 1 / 0")
