"""The entry point. It imports nothing until Ctrl-C is being caught."""


def main() -> None:
    try:
        from judge_service.cli import main as run

        run()
    except KeyboardInterrupt:
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
