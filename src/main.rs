fn main() -> std::process::ExitCode {
    synchold::cli::main()
}
