from importlib.util import find_spec

collect_ignore = [] if find_spec("radiomics") else ["test_radiomics.py", "test_recipe.py"]
