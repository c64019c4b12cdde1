"""The entry point. It imports the program only once Ctrl-C is being caught."""

import gc


def main() -> None:
    # Imports and results leave few cycles, and each collection, the last too, would walk all of LiteLLM.
    gc.set_threshold(100_000)
    try:
        from judge_service.cli import main as run

        run()
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
