"""The command line solves the problem that a table means, or asks, with options that work."""

import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import haversine_distances

PORTS = pd.DataFrame(
    {
        "id": [5, 3, 8, 1, 9],
        "port": ["Suva", "Apia", "Lautoka", "Nukualofa", "Nouméa"],
        "country": ["FJ", "WS", "FJ", "TO", "NC"],
        "population": [93970, 37708, 71573, 23221, 694285],
        "lat": [-18.14, -13.83, -17.62, -21.14, -22.28],
        "lon": [178.44, -171.77, 177.45, -175.2, 166.46],
        "rent": [900, 10, 5000, 4000, 20],
    }
)
KILOMETRES = 6371.0088 * haversine_distances(np.radians(PORTS[["lat", "lon"]]))
TIMES = "depot,p,q,r\nA,5,60,9\nB,7,2,4\nC,9,30,90\n"  # B is best, at 13.
ROADS = ",Ayr,Bath,Cork\nAyr,0,3,8\nBath,3,0,4\nCork,8,4,0\n"  # Bath is best, at 7.
PAIR = "--candidate-column 1 --target-column 2 --cost-column 3"


@pytest.fixture
def select(run):
    """The JSON of a selection on a table, or the one line of its refusal."""

    def select(table, options):
        Path("t.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False))
        form, _, options = options.partition(" ")
        status, out, err = run(f"select {form} t.csv {options} --json --quiet")
        assert (status, err.count("\n")) in ((0, 0), (2, 1))
        return err if status else json.loads(out)

    return select


def least_cost(costs, k):
    return min(costs[list(rows)].min(axis=0).sum() for rows in combinations(range(len(costs)), k))


@pytest.mark.parametrize(
    "headings", [("lat", "lon"), ("Latitude (°N)", "LONGITUDE"), ("siteLat", "siteLng")]
)
@pytest.mark.parametrize("order", [1, -1])
def test_latitude_and_longitude_mean_the_globe(select, headings, order):
    table = PORTS.rename(columns=dict(zip(["lat", "lon"], headings, strict=True))).iloc[:, ::order]
    result = select(table, "--points -k 2 --weight POPULATION --name port")
    assert result["cost"] == pytest.approx(least_cost(KILOMETRES * PORTS.population.values, 2))
    assert result["names"] == list(PORTS.port[result["indices"]])
    assert (result["read"]["columns"], result["read"]["metric"]) == (list(headings), "great_circle")
    assert sorted(result["read"]["left_out"]) == ["country", "id", "rent"]


def test_a_run_first_says_what_it_read(run):
    PORTS.to_csv("t.csv")
    for command in "select -k 2", "solve --budget 2":
        _, out, err = run(f"{command} --points t.csv")
        first = out.split("\n\n")[0]
        assert re.search("lat, lon.*great_circle.*left out .*country.*--weight pop", first, re.S)
        assert "\r" not in err
    assert run("select -k 2 --points t.csv --json")[2].startswith("read ")


def test_candidates_have_their_own_file_and_penalties(select):
    PORTS[["rent", "lon", "port", "lat"]].iloc[1:].to_excel("sites.xlsx", index=False)
    result = select(PORTS.drop(columns="rent"), "--points --candidates sites.xlsx --penalty rent")
    assert result["names"] == ["Apia", "Nouméa"]
    assert result["cost"] == pytest.approx(KILOMETRES[[1, 4]].min(axis=0).sum() + 30)


def test_the_candidates_coordinates_are_matched_by_heading(select):
    Path("sites.csv").write_text("Y,X\n0.5,7\n7,0.5\n")
    assert select("x,y\n7,0.5\n7,1.5\n", "--points --candidates sites.csv -k 1")["cost"] == 1
    assert "same headings" in select("a,b\n7.5,2\n", "--points --candidates sites.csv -k 1")


@pytest.mark.parametrize(
    ("table", "form", "cost"),
    [
        ("x,y,demand,site_id\n0,0,10,1\n3,4,90,2\n6,8,5,3\n", "--points", 10),
        ("name,zip,a,b,notes\nP,2134,0,0,\nQ,94110,3,4,\nR,10001,6,8,\n", "--points", 10),
        ("n,x,y\nP,0,0\nQ,3,4\nR,6,8\nTotal,9,12\n", "--points", 10),
        ("site,x,y\n12A,0,0\n7B,3,4\n9,6,8\n", "--points", 10),
        ("Times, May\n\n" + TIMES.replace("B,", ",,,\nB,") + "\nSource: a, b\n", "--costs", 13),
        ("depot,town,p,q,r,note\nA,1 Elm St,5,60,9,\nB,2 Mill Ln,7,2,4,new\n", "--costs", 13),
        ("shop,A,B\np,5,7\nq,60,2\nr,9,4\n", "--costs --transpose", 13),
        ("shop,A,B,n\np,5,7,3\nq,60,2,0\nr,9,4,0\n", "--costs --transpose --weight n", 15),
        (ROADS.replace(",0", ","), "--costs", 7),
        (ROADS.replace(",0", ",-"), "--costs", 7),
        (",Ayr,Bath,Cork\nAyr\nBath,3\nCork,8,4\n", "--costs", 7),
        (",Ayr,Bath,Cork\nAyr,0,3,8\nBath,,0,4\nCork,,,0\n", "--costs", 7),
        (",Ayr,Bath,Cork\nCork,8,4,\nAyr,,3,8\nBath,3,,4\n", "--costs", 7),
        (",Ayr,Bath,Cork,n\nCork,8,4,0,10\nAyr,0,3,8,1\nBath,3,0,4,1\n", "--costs --weight n", 12),
        ("a,b,km\nX,Y,3\nX,Z,8\nY,X,3\nY,Z,4\nZ,X,8\nZ,Y,4\n", f"--costs {PAIR}", 7),
        ("a,b,km,n\nA,p,1,2\nB,p,5,2\nB,q,2,10\nB,q,2,10\n", f"--costs {PAIR} --weight n", 30),
    ],
)
def test_a_table_with_one_reading_is_solved(select, table, form, cost):
    assert select(table, f"{form} -k 1")["cost"] == pytest.approx(cost)


@pytest.mark.parametrize(
    ("table", "form", "options", "cost"),
    [
        ("x,y,score\n0,0,7\n3,4,90\n6,8,5\n", "--points", "--columns x,y", 10),
        ("a,b,weight\n0.0,0,7\n3,4,90\n6,8,5\n", "--points", "--columns a,b,weight", 93.3),
        ("n,a,b,open\nP,0,0,yes\nQ,3,4,no\nR,6,8,no\n", "--points", "--columns a,b", 10),
        ("n,a,b,area\nP,0,0,007\nQ,3,4,012\nR,6,8,350\n", "--points", "--columns a,b", 10),
        ("P,0.5,0.5,90000\nQ,3.5,4.5,7\nR,6.5,8.5,50\n", "--points", "--columns 2,3", 10),
        ("lat,lon\n0.5,1\n0.7,1\n", "--points", "--radians", 1274.2),
        ("lat,lon\n0.5,1\n0.7,1\n", "--points", "--degrees", 22.2),
        ("lat,lon\n100.5,10\n101.5,10\n", "--points", "--metric euclidean", 1),
        ("Breite,Hoehe\n50.5,9\n51.5,9\n", "--points", "--lat Breite --lon Hoehe", 111.2),
        (
            "a_lat,a_lon,b_lat,b_lon\n9,9,5,5\n9,9,6,5\n",
            "--points",
            "--lat b_lat --lon b_lon",
            111.2,
        ),
        ("X,Y\n-74.125,40.625\n-74.125,41.625\n", "--points", "--lat Y --lon X", 111.2),
        ("X,Y\n-74.125,40.625\n-74.125,41.625\n", "--points", "--metric euclidean", 1),
        ("0,11,52,93\n11,0,3,8\n52,3,0,4\n93,8,4,0\n", "--costs --names", "--header", 7),
        ("d,p,q,Average\nA,5,60,33\nB,7,2,5\n", "--costs", "--columns p,q", 9),
        (ROADS, "--points", "--as-is", 13.4),
        ("n,x,y\nP,0,0\nQ,3,4\n", "--costs", "--as-is", 0),
        (TIMES.replace("p,q,r", "3,9,4"), "--costs", "--header", 13),
        (TIMES + "Demand,1,1,2\n", "--costs", "--exclude Demand", 13),
        (TIMES + "Demand,1,1,2\n", "--costs", "--weight Demand", 17),
        (TIMES + "All,21,92,103\n", "--costs", "--exclude All", 13),
        ("d,p,q,Sum\nA,5,60,65\nB,7,2,9\n", "--costs", "--columns p,q", 9),
        ("d,p,q,All\nA,5,60,65\nB,7,2,9\nC,8,3,11\n", "--costs", "--columns p,q", 9),
        ("d,p,rent\nA,5,60\nB,7,2\n", "--costs", "--columns p", 5),
        ("d,p,q\nA,5,no road\nB,7,2\nC,1,shut\n", "--costs", "--columns p", 1),
        ("customer,A,B\np,5,7\nq,60,2\nr,9,4\n", "--costs", "--transpose", 13),
        ("0,3,8\n0,0,4\n0,0,0\n", "--costs", "--symmetric", 7),
        ("9,6,1\n6,9,5\n1,5,9\n", "--costs", "--similarities", 7),
        ("9,6,1\n6,9,5\n1,5,9\n", "--costs", "--as-is", 15),
        ("3,3,5\n3,1,60\n4,3,7\n4,1,2\n", "--costs --no-header", PAIR, 9),
        ("A,p,1\nB,p,5\nB,q,2\n", "--costs", PAIR, 7),
        ("X,Y,3\nX,Z,8\nY,Z,4\n", f"--costs {PAIR}", "--symmetric", 7),
        ("X,Y,3\nY,X,3\nZ,X,8\nZ,Y,4\n", f"--costs {PAIR}", "--same-places", 3),
        ("A,p,1\na,p,5\n", f"--costs {PAIR}", "--as-is", 1),
    ],
)
def test_an_ambiguous_table_is_refused_with_options_that_settle_it(
    select, table, form, options, cost
):
    assert options in select(table, f"{form} -k 1")
    assert select(table, f"{form} {options} -k 1")["cost"] == pytest.approx(cost, abs=0.1)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("x,y\n0.5,1\n,2\n", "--points", r"line 3: column 1 \('x'\) is empty; write a finite"),
        ("x,y,w\n0.5,1,2\n3,2,-1\n", "--points --weight w", "line 3: '-1' in column 3"),
        ("x,y\n0.5,1\n", "--points --weight w", "no column is named 'w'.*x, y"),
        ("geometry,area\nPOINT (1 2),5.5\n", "--points", "geometry seems to hold whole"),
        ("n,x,y\nP,east 4,5\n", "--points", "'east 4' in column 2"),
        ("lat,lon,n\nN 40,W 73,5\n", "--points", "'N 40' in column 1"),
        ("n,x,y\nP,0,0\nQ,4,4\nTotal,2,2\n", "--points", "line 4: 'Total'"),
        ("t\n1152921504606846977\n1152921504606846979\n", "--points --columns t", "digits"),
        ("x,y\n0.5,1\n", "--points --transpose", "--transpose goes with --costs"),
        ("x,y\n0.5,1\n", "--points --lat x", "both --lat and --lon"),
        (TIMES.replace("60", ""), "--costs", "line 2: column 3 .* is empty.* inf"),
        ("d,p,q,r\nA,5,6,9\nB,7,2,4\n", "--costs --weight r", "must be a row.*--transpose"),
        ("A,p,1\nB,p,5\nA,p,2\n", f"--costs {PAIR}", "line 3: an earlier line"),
        ("A,p,1,7\nB,p,5,8\n", f"--costs {PAIR} --weight 4", "line 2: .*another value"),
    ],
)
def test_a_faulty_table_is_refused_with_its_place(select, table, options, message):
    assert re.search(message, select(table, f"{options} -k 1"))


def test_rows_that_share_a_name_are_told_apart(select):
    table = "name,x\nElm,0.5\nAsh,4\nElm,9\n"
    message = select(table, "--points -k 1 --include Elm")
    assert "--include row:0 (at 0.5) or --include row:2 (at 9)" in message
    assert select(table, "--points -k 1 --include row:2")["indices"] == [2]


def test_few_pairs_among_many_places_stay_sparse(select):
    ring = "".join(f"{i},{(i + step) % 30},{abs(step)}\n" for i in range(30) for step in (-1, 1))
    result = select("from,to,km\n" + ring, f"--costs {PAIR} -k 10")
    assert result["cost"] == 20
    assert "810 missing pairs are forbidden" in result["read"]["notes"]


def test_compare_takes_weights_and_a_column_of_penalties(run):
    PORTS.assign(population=[1, 2, 0, 1, 3]).to_csv("t.csv")
    options = "--points t.csv --weight population --penalty rent --tol 1e-7 --json"
    ours = json.loads(run(f"solve {options}")[1])["objective"]
    assert json.loads(run(f"compare {options} --output c.csv")[1])["read"]["penalty"] == "rent"
    assert list(pd.read_csv("c.csv").objective) == pytest.approx([ours] * 5, rel=1e-2)
