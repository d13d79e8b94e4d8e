fn main() -> std::process::ExitCode {
    mistrace::cli::main()
}
