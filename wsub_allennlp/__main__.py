"""`python -m wsub_allennlp` is `wsub`."""

from wsub_allennlp.commands import main

if __name__ == "__main__":
    main()
