"""`evaluate`, `score` and `rank` in DuckDB."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.peers import formulas

ID_TYPES = {"int32": "integer", "int64": "bigint", "text": "varchar"}


def _connect():
    database = duckdb.connect()
    database.execute("set enable_progress_bar = false")
    return database


def _scan(path, ids, scale):
    """A file as a table expression: typed, so that nothing is sniffed."""
    if path.endswith(".parquet"):
        return f"read_parquet({path!r})"
    types = {
        "userId": ID_TYPES[ids],
        "movieId": ID_TYPES[ids],
        "rating": "float" if scale.fits_float32 else "double",
        "timestamp": "integer",
        "prediction": "double",
    }
    with Path(path).open() as file:
        columns = {name: types[name] for name in file.readline().strip().split(",")}
    return f"read_csv({path!r}, columns = {columns}, header = true, auto_detect = false, quote = '')"


def _tally(database, table, predictions, scale):
    """The figures of each prediction, which is a name and an expression over `table`."""

    def level(value):
        position = f"({value} - {scale.origin}::double) / {scale.width}::double"
        return f"floor(least(greatest({position}, 0), {scale.size - 1}))::smallint"

    sums = ", ".join(
        f"sum(({value} - rating) * ({value} - rating)) as squares{index}, sum(abs({value} - rating)) as absolute{index}"
        for index, value in enumerate(predictions.values())
    )
    users = database.sql(f"select count(*) as n, {sums} from {table} group by userId").fetchnumpy()
    for index, (name, value) in enumerate(predictions.items()):
        cell = f"{level('rating')} * {scale.size} + {level(value)}"
        cells = database.sql(f"select {cell} as cell, count(*) as n from {table} group by cell").fetchnumpy()
        matrix = scale.matrix(cells["cell"], cells["n"])
        absolute = users[f"absolute{index}"].sum()
        yield formulas.model_figures(name, scale, matrix, users[f"squares{index}"], users["n"], absolute)


def _count_rows(path):
    """The shuffle needs the number of rows before the parse has ended."""
    block, lines = np.empty(1 << 18, np.uint8), 0
    with Path(path).open("rb", buffering=0) as file:
        while size := file.readinto(block):
            lines += np.count_nonzero(block[:size] == ord("\n"))
    return lines - 1


def evaluate(path, ids, scale, models):
    """Training sums are all rows' sums minus the test rows', and are ready when the shuffle is."""
    scale, database = formulas.Scale(*scale), _connect()
    sums = "select userId, sum(rating) as total, count(*) as n from {} group by userId"
    with ThreadPoolExecutor(1) as pool:
        shuffle = pool.submit(lambda: formulas.random_test_rows(_count_rows(path)))
        database.execute(f"create table ratings as select userId, rating from {_scan(path, ids, scale)}")
        database.execute(f"create table everything as {sums.format('ratings')}")
        database.register("sides", {"is_test": shuffle.result()})
    database.execute("create table test as select userId, rating from ratings positional join sides where is_test")
    database.execute(f"create table held as {sums.format('test')}")
    both = "select total, n from everything union all select -total, -n from held"
    (mean,) = database.sql(f"select sum(total) / sum(n) from ({both})").fetchall()[0]
    database.execute(f"""
        create table predicted as select userId, rating, user_mean from test join (
            select userId, coalesce((a.total - h.total) / nullif(a.n - h.n, 0), '{mean}'::double) as user_mean
            from held h join everything a using (userId)
        ) using (userId)""")
    fitted = {"user-mean": "user_mean", "global-mean": f"'{mean}'::double"}
    predictions = {name: fitted.get(name, f"{name.removeprefix('constant:')}::double") for name in models}
    return {"models": list(_tally(database, "predicted", predictions, scale))}


def score(truth, predictions, ids, scale):
    scale, database = formulas.Scale(*scale), _connect()
    database.execute("set preserve_insertion_order = false")

    def source(name, path, value, reused):
        """A CSV file is kept, because its rows are counted as well as joined."""
        kind = "table" if reused or path.endswith(".csv") else "view"
        rows = f"select userId, movieId, {value} from {_scan(path, ids, scale)}"
        database.execute(f"create or replace {kind} {name} as {rows}")
        return database.sql(f"select count(*) from {name}").fetchall()[0][0]

    packed = "t.userId::bigint << 32 | t.movieId"
    on = f"on ({packed}) = ({packed.replace('t.', 'p.')})" if ids == "int32" else "using (userId, movieId)"
    truth_rows, models = source("truth", truth, "rating", len(predictions) > 1), []
    for path in predictions:
        prediction_rows = source("predictions", path, "prediction", False)
        database.execute(f"""
            create or replace table joined as select t.userId::{ID_TYPES[ids]} as userId, rating, prediction
            from truth t left join predictions p {on}""")
        counts = database.sql("select count(*), count(*) - count(prediction) from joined").fetchall()[0]
        (model,) = _tally(database, "joined", {"": "prediction"}, scale)
        del model["name"]
        models.append({**model, "join": formulas.audit(truth_rows, prediction_rows, *counts)})
    return {"models": models}


def rank(truth, lists, k):
    database = _connect()
    database.execute(f"""
        set preserve_insertion_order = false;
        create table truth as select userId::integer as userId, movieId::integer as item from {truth!r};
        create table top as
            select userId, unnest(items) as item, unnest(range(1, len(items) + 1))::integer as place
            from (
                select userId::integer as userId, max_by(movieId::integer, score, {k}) as items
                from {lists!r} group by 1
            );
        create table sizes as select userId, count(*) as relevant from truth group by userId""")
    sums = database.sql(f"""
        with found as (
            select userId, place, row_number() over (partition by userId order by place) as nth
            from top semi join truth using (userId, item)
        ), users as (
            select userId, count(*) as hits, sum(1 / log2(place + 1)) as gain, sum(nth / place) as precisions,
                min(place) as best
            from found group by userId
        )
        select sum(hits) / {k} as precision, sum(hits / relevant) as recall,
            sum(gain / ({formulas.ideal_gains(k).tolist()}::double[])[least(relevant, {k}) + 1]) as ndcg,
            sum(precisions / relevant) as map, sum(1 / best) as mrr, count(*) as hit
        from users join sizes using (userId)""")
    users, listed, catalogue = database.sql("""
        with catalogue as (select distinct item from truth)
        select (select count(*) from sizes), count(listed.item), count(*)
        from catalogue left join (select distinct item from top) listed on catalogue.item = listed.item
        """).fetchall()[0]
    sums = dict(zip(sums.columns, sums.fetchall()[0], strict=True))
    return formulas.rank_figures(k, users, sums, listed, catalogue)
